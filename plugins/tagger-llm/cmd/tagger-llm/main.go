// Command tagger-llm is the bundled LLM tagger as a program of its own.
package main

import llmtagger "cadmas/plugins/tagger-llm"

func main() { llmtagger.Serve() }
