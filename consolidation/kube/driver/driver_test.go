package driver_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/internal/faulttest"
)

// unconnected returns a driver in the namespace "shop" that fails the test if it makes a request.
func unconnected(t *testing.T) *driver.Driver {
	t.Helper()
	d, err := driver.New(driver.Config{Namespace: "shop", REST: &rest.Config{Transport: transport(func(r *http.Request) (*http.Response, error) {
		t.Errorf("it asked for %s %s", r.Method, r.URL.Path)
		return nil, errors.New("there is no cluster")
	})}})
	require.NoError(t, err)
	return d
}

func TestNewNamesTheFieldAtFault(t *testing.T) {
	for _, test := range []struct {
		spoil          func(*driver.Config)
		field, problem string
	}{
		{func(c *driver.Config) { c.REST = nil }, "Config.REST", "is missing"},
		{func(c *driver.Config) { c.REST.CAData = []byte("no certificate") }, "Config.REST", "unable to load root certificates"},
		{func(c *driver.Config) { c.Namespace = "" }, "Config.Namespace", "is empty"},
		{func(c *driver.Config) { c.Beside = "Karpenter" }, "Config.Beside", `"Karpenter" is unknown`},
		{func(c *driver.Config) { c.Steering = "gates" }, "Config.Steering", `"gates" is unknown`},
	} {
		config := driver.Config{REST: &rest.Config{}, Namespace: "dovetail"}
		test.spoil(&config)
		_, err := driver.New(config)
		assert.ErrorContains(t, err, test.field+": "+test.problem)
		assert.Equal(t, [4]string{3: test.field}, faulttest.Place(t, err))
	}

	_, err := driver.New(driver.Config{})
	assert.EqualError(t, err, "Config.REST: is missing\nConfig.Namespace: is empty")
}

func TestObserveNeedsObjectsAndACatalog(t *testing.T) {
	_, _, err := unconnected(t).Observe(t.Context())
	assert.EqualError(t, err, "Config: lacks Objects or Catalog")
}

func TestAnUnknownVerbIsAnError(t *testing.T) {
	assert.EqualError(t, unconnected(t).Do(t.Context(), execute.Action{Verb: "reboot"}), `Action.Verb: "reboot" is unknown`)
}

func TestOnlySteerPodsNeedsACanary(t *testing.T) {
	assert.NoError(t, unconnected(t).CheckSteering(t.Context()))
}
