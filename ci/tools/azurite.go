package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const nodeVersion = "22"

// obtainAzurite installs Microsoft's storage emulator from npm. It returns
// Node.js and the script that serves blobs.
func (in installer) obtainAzurite(ctx context.Context, t tool) ([]string, error) {
	home := filepath.Join(in.dir, azurite)
	if err := os.RemoveAll(home); err != nil {
		return nil, err
	}
	node, err := in.obtainNode(ctx, filepath.Join(home, "node"))
	if err != nil {
		return nil, err
	}
	bin := filepath.Dir(node)
	cmd := exec.CommandContext(ctx, filepath.Join(bin, "npm"), "install", "--prefix", home,
		"--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", azurite+"@"+t.version)
	cmd.Env = append(os.Environ(), "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return []string{node, filepath.Join(home, "node_modules", ".bin", "azurite-blob")}, quietly(cmd)
}

// obtainNode returns conda-forge's Node.js, or the system's where there is no conda client.
func (in installer) obtainNode(ctx context.Context, prefix string) (string, error) {
	if in.conda != "" {
		return filepath.Join(prefix, "bin", "node"), in.createEnvironment(ctx, prefix, "nodejs="+nodeVersion)
	}
	node, err := exec.LookPath("node")
	if err != nil {
		return "", fmt.Errorf("install micromamba, or Node.js with npm, and run this again: %w", err)
	}
	return node, nil
}
