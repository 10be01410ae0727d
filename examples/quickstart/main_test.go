package main

func Example() {
	main()
	// Output: replace [node-1] with [small], saving 0.30 an hour
}
