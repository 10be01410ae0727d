// Package cloudprovider describes what can be bought: instance types, their
// offerings and prices, and the catalog that lists them. Prices are per hour, in
// any one currency.
package cloudprovider
