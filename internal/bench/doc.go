// Package bench holds the benchmarks of `make bench`. Each times the product beside a baseline from the same run.
package bench
