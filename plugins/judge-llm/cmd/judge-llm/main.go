// Command judge-llm is the bundled LLM judge as a program of its own.
package main

import llmjudge "cadmas/plugins/judge-llm"

func main() { llmjudge.Serve() }
