package episode

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// MaxSeeds bounds the results that a comparison holds in memory.
const MaxSeeds = 10_000

// Comparison holds the results of a case, in a round for each seed.
type Comparison struct {
	Case
	// Tasks and Team are the length of an episode and the size of its team.
	Tasks, Team int
	Rounds      []Round
}

// Round is one episode, as each way of routing played it.
type Round struct {
	// Contenders is in the order of the case's contenders.
	Contenders []Result
	// Singles is the result of giving all tasks to one agent, without their Work and Curve.
	Singles map[string]Result
	// Best is the single agent with the least regret in hindsight.
	Best Result
	// BestOrder is the best fixed order in hindsight, if a task has several attempts.
	BestOrder *Result
	// Chance is the expected result of a random pick.
	Chance Result
}

// Compare plays every contender through every episode of the case, whose seeds
// count up from first. It calls progress, if set, from any goroutine after each step.
func Compare(ctx context.Context, c Case, first uint64, progress func()) (Comparison, error) {
	sample := c.Episode(first)
	all := Comparison{Case: c, Tasks: len(sample.Steps), Team: len(sample.Team), Rounds: make([]Round, c.Seeds)}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < c.Seeds && ctx.Err() == nil; i++ {
		group.Go(func() error {
			e := c.Episode(first + uint64(i))
			all.Rounds[i] = Benchmarks(e)
			for _, contender := range c.Contenders {
				result, err := c.play(ctx, contender, e, progress)
				if err != nil {
					return fmt.Errorf("%s, seed %d: %w", contender.Name, e.Seed, err)
				}
				all.Rounds[i].Contenders = append(all.Rounds[i].Contenders, result)
			}
			return nil
		})
	}
	cancelled := ctx.Err()
	if err := group.Wait(); err != nil {
		return Comparison{}, err
	}
	return all, cancelled
}

func (c Case) play(ctx context.Context, contender Contender, e Episode, progress func()) (Result, error) {
	router, done, err := contender.Start(e.Seed)
	if err != nil {
		return Result{}, err
	}
	defer done()
	player := Player{
		Router: router, Namespace: namespaceOf(e.Seed), Batch: contender.Batch, Cautious: contender.Cautious,
		Progress: progress,
	}
	moves, err := player.Play(ctx, e)
	if err != nil {
		return Result{}, err
	}
	result := Score(e, moves)
	if c.Measure == Divergence {
		result.Figures[Divergence], err = player.divergence(ctx, e)
	}
	return result, err
}

func namespaceOf(seed uint64) string { return fmt.Sprint("seed-", seed) }

// Benchmarks returns a round with the results that need no router.
func Benchmarks(e Episode) Round {
	round := Round{Singles: map[string]Result{}, Chance: chance(e)}
	for i, member := range e.Team {
		result := single(e, i)
		if i == 0 || result.Figures[Regret] < round.Best.Figures[Regret] {
			round.Best = result
		}
		round.Singles[member.Name] = Result{Figures: result.Figures}
	}
	round.Best.Work, round.Chance.Work = nil, nil
	if e.Attempts > 1 {
		round.BestOrder = new(bestOrder(e))
	}
	return round
}
