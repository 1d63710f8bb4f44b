package httpapi

import "testing"

func TestOnlyLoopbackNeedsNoToken(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1:7480": true, "localhost:0": true, "[::1]:7480": true,
		":7480": false, "0.0.0.0:7480": false, "[::]:7480": false, "cadmas.example:7480": false,
	} {
		if err := (Settings{Listen: address}).Validate(); (err == nil) != loopback {
			t.Errorf("%s: got %v", address, err)
		}
		for _, s := range []Settings{{Listen: address, Token: "t"}, {Listen: address, AllowUnauthenticated: true}} {
			if err := s.Validate(); err != nil {
				t.Errorf("%+v: got %v", s, err)
			}
		}
	}
}
