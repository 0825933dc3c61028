package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/wardwatch/wardwatch/detector/train"
	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/internal/app"
	"github.com/wardwatch/wardwatch/internal/demo"
	"github.com/wardwatch/wardwatch/store"
)

type demoCommand struct {
	Data []string `arg:"" optional:"" help:"Labelled files to replay: the model is trained on the first 70% of each, and the rest is sent. With none, a ward is simulated."`
	listenFlags
	// The environment names the real server's folder, so it is not consulted.
	DataDir string `type:"path" env:"-" placeholder:"DIR" help:"Where to keep the demo's database, which is removed at the end. The default is a temporary folder."`
	inputFlags
}

// Run trains a model while the database starts, and then serves until interrupted.
func (c *demoCommand) Run(ctx context.Context) (err error) {
	endpoint, err := c.listenSomewhere()
	if err != nil {
		return err
	}
	defer endpoint.Close()
	folder, err := demo.Claim(ctx, c.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Release()) }()

	err = c.perform(ctx, endpoint, folder.Path)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// listenSomewhere takes any free port when the usual one is busy, as it is beside a real server.
func (c *demoCommand) listenSomewhere() (*endpoint, error) {
	endpoint, err := c.listen(serviceFlags{})
	if _, busy := errors.AsType[*net.OpError](err); busy && c.Listen == "127.0.0.1:8080" {
		c.Listen = "127.0.0.1:0"
		return c.listen(serviceFlags{})
	}
	return endpoint, err
}

func (c *demoCommand) perform(ctx context.Context, endpoint *endpoint, dataDir string) error {
	reading, err := c.options()
	if err != nil {
		return err
	}
	if reading.Label == flow.LabelFromFileName {
		reading.Label = "" // The flows are sent with their class in a column.
	}
	progress := newProgress()
	defer progress.clear()
	show, err := c.prepare(ctx, progress)
	if err != nil {
		return err
	}

	fmt.Fprintln(os.Stderr, "Training a model and starting a database...")
	work, ctx := errgroup.WithContext(ctx)
	trained := make(chan []byte, 1)
	work.Go(func() error {
		file, err := show.Train(ctx, progress.show)
		if progress.clear(); err != nil {
			return cmp.Or(ctx.Err(), explainTraining(err))
		}
		trained <- file
		return nil
	})
	work.Go(func() error {
		var own embedded
		return databaseFlags{DataDir: dataDir}.withStore(ctx, own.start, func(db *store.Store) error {
			services := app.New(db, app.Config{HTTPS: endpoint.origin.HTTPS, BasePath: endpoint.origin.Base, Access: demo.Access, Reading: reading})
			services.Storage.Disk = own.disk
			stage, err := demo.SetUp(ctx, show, services, ownClient(endpoint.Addr()), endpoint.url())
			if err != nil {
				return err
			}
			work.Go(func() error { return play(ctx, stage, show, trained) })
			return endpoint.serve(ctx, services)
		})
	})
	return work.Wait()
}

func (c *demoCommand) prepare(ctx context.Context, progress *progress) (*demo.Show, error) {
	if len(c.Data) == 0 {
		return demo.Simulation(), nil
	}
	reading, err := c.options()
	if err != nil {
		return nil, err
	}
	if c.Label != "" && c.Label != flow.LabelFromFileName {
		reading.Roles[flow.Key(c.Label)] = flow.Class
	}
	paths, err := c.files(c.Data)
	if err != nil {
		return nil, err
	}
	data, err := c.readCaptures(ctx, paths, progress)
	if err != nil {
		return nil, err
	}
	return demo.Replay(data.captures, train.Options{Roles: reading.Roles}), nil
}

func play(ctx context.Context, stage *demo.Stage, show *demo.Show, trained <-chan []byte) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case file := <-trained:
		if err := stage.Activate(ctx, file); err != nil {
			return err
		}
	}
	fmt.Printf("%s\nOpen this link, which signs you in:\n\n  %s\n\nCtrl-C stops the demo and removes its data.\n", show.Notice, stage.Link())
	if err := stage.Play(ctx); err != nil {
		return err
	}
	fmt.Println("The replay has ended. The dashboard stays up.")
	return nil
}

// ownClient reaches a listener on this machine, whatever name its certificate has.
func ownClient(address net.Addr) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address.String())
		},
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
}
