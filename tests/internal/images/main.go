// Command images builds the sample's and the tests' images and loads them into the test cluster.
package main

import "github.com/xihan-app/xihan-app/tests/internal/cluster"

func main() {
	cluster.Main(cluster.LoadImages)
}
