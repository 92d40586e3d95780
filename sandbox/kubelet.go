package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"reflect"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// kubeletPause gathers changes, and spaces retries.
const kubeletPause = 25 * time.Millisecond

var errGone = errors.New("the object is gone")

// kubelets plays every worker's kubelet: it keeps their Node objects, and finishes the deletion of their pods.
type kubelets struct {
	s      *Sandbox
	client *http.Client
	known  map[string]kubeNode
}

// startKubelets returns once the present workers are registered. stop is never nil.
func (s *Sandbox) startKubelets(starting context.Context, api http.Handler) (stop func(), err error) {
	ctx, cancel := context.WithCancel(s.ctx)
	door := newDoorway(ctx)
	server := &http.Server{Handler: api, ErrorLog: log.New(io.Discard, "", 0)}
	k := &kubelets{s: s, known: map[string]kubeNode{}, client: &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			return near, door.admit(ctx, far)
		},
	}}}
	var workers sync.WaitGroup
	stop = func() { cancel(); workers.Wait(); k.client.CloseIdleConnections() }
	workers.Go(func() { _ = server.Serve(door); _ = server.Close() })
	if err := k.syncNodes(starting); err != nil {
		return stop, fmt.Errorf("registering the workers with Kubernetes: %w", err)
	}
	workers.Go(func() { k.follow(ctx) })
	workers.Go(func() {
		for sleep(ctx, kubeletPause) == nil {
			k.watchPods(ctx)
		}
	})
	return stop, nil
}

// follow catches up after each change, and tries again until that works.
func (k *kubelets) follow(ctx context.Context) {
	s := k.s
	var seen uint64
	for s.await(ctx, func() bool { return s.revision != seen }) == nil && sleep(ctx, kubeletPause) == nil {
		revision := locked(s, func() uint64 { return s.revision })
		if errors.Join(k.syncNodes(ctx), k.finishPods(ctx)) == nil {
			seen = revision
		} else if sleep(ctx, 10*kubeletPause) != nil {
			return
		}
	}
}

// watchPods counts a pod that begins to terminate as a change.
func (k *kubelets) watchPods(ctx context.Context) {
	body, err := k.open(ctx, http.MethodGet, "/api/v1/pods?watch=true", nil)
	if err != nil {
		return
	}
	defer func() { _ = body.Close() }()
	for events := bufio.NewReader(body); err == nil; {
		var event []byte
		if event, err = events.ReadBytes('\n'); bytes.Contains(event, []byte(`"deletionTimestamp"`)) {
			k.s.change(func() {})
		}
	}
}

type objectMeta struct {
	Name, Namespace, UID       string
	DeletionGracePeriodSeconds int
}

func (k *kubelets) finishPods(ctx context.Context) error {
	var pods struct {
		Items []struct {
			Metadata objectMeta
			Spec     struct{ NodeName string }
		}
	}
	if err := k.call(ctx, http.MethodGet, "/api/v1/pods", nil, &pods); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if meta := pod.Metadata; meta.DeletionGracePeriodSeconds > 0 && k.known[pod.Spec.NodeName].ready {
			options := object{"gracePeriodSeconds": 0, "preconditions": object{"uid": meta.UID}}
			err := k.call(ctx, http.MethodDelete, "/api/v1/namespaces/"+meta.Namespace+"/pods/"+meta.Name, options, &object{})
			if err != nil && !errors.Is(err, errGone) {
				return err
			}
		}
	}
	return nil
}

func (k *kubelets) syncNodes(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(8)
	wanted := map[string]kubeNode{}
	for _, node := range locked(k.s, k.s.kubeNodes) {
		wanted[node.name] = node
	}
	for name, node := range k.known {
		if _, listed := wanted[name]; !listed {
			node.worker, node.ready = false, false
			wanted[name] = node
		}
	}
	for name, node := range wanted {
		if !reflect.DeepEqual(node, k.known[name]) {
			group.Go(func() error { return k.syncNode(ctx, node) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	k.known = wanted
	return nil
}

// syncNode creates a Node only when a worker comes up. As in Metropolis, nothing deletes one.
func (k *kubelets) syncNode(ctx context.Context, node kubeNode) error {
	const asKubelet = "?fieldManager=kubelet&force=true"
	path, metadata := "/api/v1/nodes/"+node.name, object{"name": node.name, "labels": node.labels}
	var present struct{ Metadata objectMeta }
	var err error
	if !node.ready || k.known[node.name].ready {
		// With a UID, the patch cannot bring back a Node that is deleted meanwhile.
		err = k.call(ctx, http.MethodGet, path, nil, &present)
		metadata["uid"] = present.Metadata.UID
	}
	if err == nil {
		err = k.call(ctx, http.MethodPatch, path+asKubelet, object{"apiVersion": "v1", "kind": "Node", "metadata": metadata}, &present)
	}
	if err == nil {
		status := object{"apiVersion": "v1", "kind": "Node", "metadata": object{"name": node.name}, "status": node.status()}
		err = k.call(ctx, http.MethodPatch, path+"/status"+asKubelet, status, &present)
	}
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}

func (k *kubelets) call(ctx context.Context, method, path string, body object, result any) error {
	response, err := k.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer func() { _ = response.Close() }()
	return json.NewDecoder(response).Decode(result)
}

func (k *kubelets) open(ctx context.Context, method, path string, body object) (io.ReadCloser, error) {
	var data bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&data).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, &data)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	}
	response, err := k.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound {
		return nil, errGone
	}
	reason, _ := io.ReadAll(response.Body)
	return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reason)
}
