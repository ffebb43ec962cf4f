// Checks a log and a receipt with Go's checksum database packages, and none of our code.
//
//	sumdb KEY log DIR | KEY extends DIR OLD_CHECKPOINT | KEY receipt FILE
package main

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func check(err error) {
	if err != nil {
		fmt.Println("refused:", err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func openCheckpoint(key note.Verifier, data []byte) tlog.Tree {
	lines := strings.Split(must(note.Open(data, note.VerifierList(key))).Text, "\n")
	if lines[0] != key.Name() {
		check(fmt.Errorf("the origin is %q", lines[0]))
	}
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

// A folder of tiles. C2SP's paths are Go's without the height, and with "entries" for "data".
type folder string

func (folder) Height() int                     { return 8 }
func (folder) SaveTiles([]tlog.Tile, [][]byte) {}

func (dir folder) read(tile tlog.Tile) []byte {
	name := strings.NewReplacer("tile/8/data/", "tile/entries/", "tile/8/", "tile/").Replace(tile.Path())
	return must(os.ReadFile(filepath.Join(string(dir), name)))
}

func (dir folder) ReadTiles(tiles []tlog.Tile) (data [][]byte, _ error) {
	for _, tile := range tiles {
		data = append(data, dir.read(tile))
	}
	return data, nil
}

func checkEntries(dir folder, tree tlog.Tree) {
	for first := int64(0); first < tree.N; first += 256 {
		width := tree.N - first
		if width > 256 {
			width = 256
		}
		bundle := dir.read(tlog.Tile{H: 8, L: -1, N: first / 256, W: int(width)})
		for index := first; index < first+width; index++ {
			end := 2 + int(binary.BigEndian.Uint16(bundle))
			proof := must(tlog.ProveRecord(tree.N, index, tlog.TileHashReader(tree, dir)))
			check(tlog.CheckRecord(proof, tree.N, tree.Hash, index, tlog.RecordHash(bundle[2:end])))
			bundle = bundle[end:]
		}
	}
}

func checkPath(leaf, index string, path []string, tree tlog.Tree) {
	var proof tlog.RecordProof
	for _, line := range path {
		proof = append(proof, must(tlog.ParseHash(line)))
	}
	at := must(strconv.ParseInt(index, 10, 64))
	check(tlog.CheckRecord(proof, tree.N, tree.Hash, at, tlog.RecordHash([]byte(leaf))))
}

func checkReceipt(key note.Verifier, data []byte) {
	proof, checkpoint, _ := bytes.Cut(data, []byte("\n\n"))
	lines := strings.Split(string(proof), "\n")
	if lines[0] != "c2sp.org/tlog-proof@v1" {
		check(fmt.Errorf("the first line is %q", lines[0]))
	}
	decoded := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[1], "extra ")))
	extra := strings.Split(string(decoded), "\n")
	checkPath(extra[0], strings.TrimPrefix(lines[2], "index "), lines[3:], openCheckpoint(key, checkpoint))
	var entry struct {
		Slips int64     `json:"slips"`
		Root  tlog.Hash `json:"slips_root"`
	}
	check(json.Unmarshal([]byte(extra[0]), &entry))
	checkPath(extra[1], extra[2], extra[3:], tlog.Tree{N: entry.Slips, Hash: entry.Root})
}

func main() {
	key, what, path := must(note.NewVerifier(os.Args[1])), os.Args[2], os.Args[3]
	if what == "receipt" {
		checkReceipt(key, must(os.ReadFile(path)))
	} else {
		tree := openCheckpoint(key, must(os.ReadFile(filepath.Join(path, "checkpoint"))))
		if what == "log" {
			checkEntries(folder(path), tree)
		} else {
			old := openCheckpoint(key, must(os.ReadFile(os.Args[4])))
			proof := must(tlog.ProveTree(tree.N, old.N, tlog.TileHashReader(tree, folder(path))))
			check(tlog.CheckTree(proof, tree.N, tree.Hash, old.N, old.Hash))
		}
	}
	fmt.Println("accepted")
}
