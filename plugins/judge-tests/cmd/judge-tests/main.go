// Command judge-tests is the bundled test judge as a program of its own.
package main

import testjudge "cadmas/plugins/judge-tests"

func main() { testjudge.Serve() }
