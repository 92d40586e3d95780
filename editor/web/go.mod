// This folder has no Go code. The file keeps the Go tools out of node_modules.
module github.com/metrostate-io/metrostate/editor/web

go 1.26
