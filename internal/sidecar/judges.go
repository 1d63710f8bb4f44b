package sidecar

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"

	"cadmas/internal/config/setting"
	"cadmas/internal/contract"
	"cadmas/internal/plugin/host"
	"cadmas/internal/service/judging"
)

func validateJudges(judges map[string]host.JudgeSettings) error {
	for _, name := range slices.Sorted(maps.Keys(judges)) {
		if err := cmp.Or(contract.CheckName("the name", name), judges[name].Validate()); err != nil {
			return setting.Under("judges."+name, err)
		}
	}
	return nil
}

func startJudges(ctx context.Context, settings map[string]host.JudgeSettings, log *slog.Logger) (_ map[string]judging.Judge, stop func(), _ error) {
	judges := map[string]judging.Judge{}
	var started []*host.Judge
	stop = func() {
		for _, judge := range started {
			_ = judge.Close()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		judge, err := host.StartJudge(ctx, settings[name].Settings, log.With("judge", name))
		if err != nil {
			stop()
			return nil, nil, setting.Under("judges."+name, err)
		}
		started = append(started, judge)
		judges[name] = judging.Judge{Judge: judge, Healthy: judge.Healthy, Workers: cmp.Or(settings[name].Workers, 2), RunsCode: settings[name].Plugin == "tests"}
	}
	return judges, stop, nil
}
