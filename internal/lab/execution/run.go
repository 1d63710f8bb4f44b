// Package execution runs a team on a task: for real against an endpoint, or in a
// simulator that is built on recorded solo success rates.
package execution

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cadmas/core"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/grade"
	"cadmas/plugins/llm"
)

// Result is how a team did.
type Result struct {
	Score  float64
	Tokens int
}

// Runner tries a team, played by one backbone, on a task.
type Runner interface {
	Run(ctx context.Context, team core.Team, backbone string, task dataset.Task) (Result, error)
}

// turns returns the roles in the order that they speak: all but the last in
// each round, and then the last, once.
func turns(team core.Team) []string {
	var names []string
	for _, role := range team.Roles {
		names = append(names, role.Name)
	}
	last := len(names) - 1
	return append(slices.Repeat(names[:last], team.Rounds), names[last])
}

// heardBy returns the latest message of each role with an edge to listener,
// and then the listener's own from the round before.
func heardBy[M any](listener string, team core.Team, latest map[string]M) []M {
	var heard []M
	for _, edge := range team.Edges {
		if message, spoke := latest[edge.From]; spoke && edge.To == listener {
			heard = append(heard, message)
		}
	}
	if own, spoke := latest[listener]; spoke {
		heard = append(heard, own)
	}
	return heard
}

// Turn is what one role said.
type Turn struct {
	Role string
	llm.Reply
}

// Converse has chat play a team on a query, and returns the final answer with
// the tokens of all turns. It calls said after each turn.
func Converse(ctx context.Context, chat *llm.Chat, team core.Team, prompts map[string]string, query string, said func(Turn)) (llm.Reply, error) {
	var answer llm.Reply
	latest := map[string]Turn{}
	for _, role := range turns(team) {
		reply, err := chat.Ask(ctx, llm.Question{Instructions: prompts[role] + " " + grade.Instruction, Data: question(query, heardBy(role, team, latest))})
		if err != nil {
			return answer, fmt.Errorf("play the %s: ask %s: %w", role, chat.Model, err)
		}
		latest[role] = Turn{role, reply}
		answer = llm.Reply{Text: reply.Text, InputTokens: answer.InputTokens + reply.InputTokens, OutputTokens: answer.OutputTokens + reply.OutputTokens}
		said(latest[role])
	}
	return answer, nil
}

// question quotes each message, so that none can pass for the query or for
// another role's.
func question(query string, heard []Turn) string {
	var text strings.Builder
	text.WriteString(query)
	for _, turn := range heard {
		fmt.Fprintf(&text, "\n\nThe %s said:\n> %s", turn.Role, strings.ReplaceAll(strings.TrimSpace(turn.Text), "\n", "\n> "))
	}
	return text.String()
}

// Live runs real teams.
type Live struct {
	// Chats maps the name of a backbone to its model.
	Chats   map[string]*llm.Chat
	Prompts map[string]string
	Grade   grade.Func
}

// Run has the team converse, and grades its answer.
func (l Live) Run(ctx context.Context, team core.Team, backbone string, task dataset.Task) (Result, error) {
	answer, err := Converse(ctx, l.Chats[backbone], team, l.Prompts, task.Text, func(Turn) {})
	if err != nil {
		return Result{}, err
	}
	score, err := l.Grade(ctx, task, answer.Text)
	return Result{score, answer.Tokens()}, err
}
