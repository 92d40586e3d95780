package contract

import (
	"fmt"
	"hash/crc32"
	"maps"
)

// The engine copies a map once for each of its keys whenever it reports a step, which takes seconds at 10,000 nodes.
// So a resource input that is a large map is stored in up to 256 parts, chosen by key. This is a stored format.
const mostUnsharded = 256

func shardOf(key string) string { return fmt.Sprintf("#%02x", byte(crc32.ChecksumIEEE([]byte(key)))) }

func sharded(input tree) tree {
	plain, secret := reveal(input)
	object, _ := plain.(map[string]tree)
	if len(object) <= mostUnsharded {
		return input
	}
	shards := map[string]tree{}
	for key, value := range object {
		name := shardOf(key)
		if shards[name] == nil {
			shards[name] = map[string]tree{}
		}
		shards[name].(map[string]tree)[key] = value
	}
	return secretIf(secret, shards)
}

// unsharded undoes sharded, and leaves any other input as it is.
func unsharded(input tree) tree {
	plain, secret := reveal(input)
	shards, _ := plain.(map[string]tree)
	object := map[string]tree{}
	for name, value := range shards {
		shard, _ := value.(map[string]tree)
		if len(shard) == 0 {
			return input
		}
		for key := range shard {
			if shardOf(key) != name {
				return input
			}
		}
		maps.Copy(object, shard)
	}
	if len(object) <= mostUnsharded {
		return input
	}
	return secretIf(secret, object)
}

// storedPath turns the path of a step into its path in the inputs as they are stored.
func storedPath(stored tree, path []string) []string {
	if len(path) >= 2 {
		if inShard := []string{path[0], shardOf(path[1]), path[1]}; at(stored, inShard...) != nil {
			return append(inShard, path[2:]...)
		}
	}
	return path
}
