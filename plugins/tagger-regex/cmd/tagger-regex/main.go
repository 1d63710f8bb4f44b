// Command tagger-regex is the bundled regex tagger as a program of its own.
package main

import regextagger "cadmas/plugins/tagger-regex"

func main() { regextagger.Serve() }
