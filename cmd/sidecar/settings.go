package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"cadmas/internal/config"
	"cadmas/internal/plugin/host"
	"cadmas/internal/service"
	"cadmas/internal/sidecar"
)

// configFlag names the settings of serve. use says what the command takes from them.
func configFlag(cmd *cobra.Command, file *string, use string) {
	cmd.Flags().StringVar(file, "config", os.Getenv("CADMAS_CONFIG"), "YAML `file` of settings, "+use)
}

// loadSettings reads a file of settings, if one is named, and the environment.
func loadSettings(file string) (sidecar.Settings, error) {
	settings := sidecar.DefaultSettings()
	_, err := config.Load(&settings, config.Sources{File: file, Environ: os.Environ()})
	return settings, err
}

// withTagger gives use a service in memory that runs the configured tagger.
func withTagger(cmd *cobra.Command, settings sidecar.Settings, use func(*service.Service) error) error {
	tagger, err := host.StartTagger(cmd.Context(), settings.Tagger, settings.Log.Logger(cmd.ErrOrStderr()))
	if err != nil {
		return fmt.Errorf("start the tagger: %w", err)
	}
	defer tagger.Close()
	router, err := service.InMemory(settings.Service, service.Options{Tagger: tagger})
	if err != nil {
		return err
	}
	return use(router)
}
