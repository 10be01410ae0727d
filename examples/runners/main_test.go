package main

func Example() {
	main()
	// Output:
	// before: 4 hosts, 1.72 an hour
	// after:  2 hosts, 0.60 an hour
	// the busy runner is still on cedar
}
