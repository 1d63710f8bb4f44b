// Package triage learns whose job a request is from who resolved earlier ones.
//
// A [Model] weighs a few signals for each specialist: a linear classifier over
// the text, the most similar recent requests, the specialist's description, and
// the proposal of the framework's own triage. An online logistic regression
// turns those into calibrated probabilities.
//
// In a conversation, a second classifier and regression say first whether the message
// stays with the agent that spoke last. Only messages that do not stay teach whose job
// a request is.
//
// A text becomes hashes of its words, word pairs and letter groups, so no language
// needs rules of its own.
//
// A model is a fold: the same examples in the same order give the same bytes on
// any machine. It does no I/O and has no clock or randomness of its own.
package triage
