package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/kube"
)

// export writes generated clusters as files that the dovetail command reads. All have the same catalog.
func export(dir string, subjects []subject) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, s := range subjects {
		cluster, _, err := s.load()
		if err != nil {
			return err
		}
		err = errors.Join(
			writeFile(filepath.Join(dir, s.name()+".json"), func(w io.Writer) error { return kube.WriteSnapshot(w, cluster) }),
			writeFile(filepath.Join(dir, "catalog.json"), func(w io.Writer) error { return cloudprovider.WriteCatalog(w, cluster.Catalog) }),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	return errors.Join(write(buffered), buffered.Flush(), file.Close())
}
