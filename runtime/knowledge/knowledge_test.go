package knowledge_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/knowledge"
)

func TestKnowledgeStaysInItsFolder(t *testing.T) {
	dir := Files(t, map[string]string{
		"secret.txt": "secret", "base.md": "\uFEFFBe\r\nbrief", "knowledge/.hidden": "",
		"knowledge/b.md": "\uFEFF---\r\ntitle: x\r\ndescription: \"About bees\"\r\n---\r\n# Bees",
	})
	Check(t, errors.Join(os.Symlink("../secret.txt", filepath.Join(dir, "knowledge/link")), os.Symlink("..", filepath.Join(dir, "knowledge/up"))))
	brain := Once(func(ctx context.Context) error {
		for _, name := range []string{"../secret.txt", "/etc/hostname", "link", "up/secret.txt", "up/new.txt", "", ".hidden"} {
			_, err := knowledge.Read(ctx, name)
			Equal(t, []bool{err == nil, knowledge.Write(ctx, name, "x") == nil}, []bool{false, false})
		}
		Check(t, knowledge.Write(ctx, "a/ants.md", "\n# Ants\ntext"))
		items, err := knowledge.List(ctx, "", 0)
		Check(t, err)
		Equal(t, items, []knowledge.Item{{Name: "a/ants.md", Description: "Ants", Size: 12}, {Name: "b.md", Description: "About bees", Size: 56}})
		matched, _ := knowledge.List(ctx, "BEES", 0)
		first, _ := knowledge.List(ctx, "", 1)
		Equal(t, append(first, matched...), items)

		Check(t, errors.Join(knowledge.Remove(ctx, "b.md"), knowledge.Remove(ctx, "b.md")))
		_, err = knowledge.Read(ctx, "b.md")
		Equal(t, errors.Is(err, fs.ErrNotExist), true)
		base, err := runtime.Base(ctx)
		Equal(t, base, "Be\nbrief")
		return err
	})
	brain.Source = dir
	record := Run(t, brain, runtime.Options{})
	Check(t, record.Err)
	Equal(t, record.Lines("knowledge"), []string{"knowledge:write", "knowledge:remove"})
	secret, _ := os.ReadFile(filepath.Join(dir, "secret.txt"))
	Equal(t, string(secret), "secret")
}

func TestNoLinkLeadsToADotfile(t *testing.T) {
	dir := Files(t, map[string]string{".env": "secret", ".git/config": "secret", "real/plain.md": "plain"})
	links := map[string]string{
		"note": ".env", "chain": "note", "dir": ".git", "real/up": "../.git", "unborn": ".ssh", "fine": "real",
	}
	for name, target := range links {
		Check(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	Check(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	record := Run(t, Once(func(ctx context.Context) error {
		for _, name := range []string{"note", "chain", "dir/config", "dir/hooks/new", "real/up/config", "fine/up/config", "unborn/key"} {
			_, err := knowledge.Read(ctx, name)
			Holds(t, err, "dotfile")
			Holds(t, knowledge.Write(ctx, name, "changed"), "dotfile")
			Holds(t, knowledge.Remove(ctx, name), "dotfile")
		}
		items, err := knowledge.List(ctx, "", 0)
		Equal(t, items, []knowledge.Item{{Name: "real/plain.md", Description: "plain", Size: 5}})
		_, pipeErr := knowledge.Read(ctx, "pipe")
		Holds(t, pipeErr, "not a file")
		return errors.Join(err, knowledge.Write(ctx, "fine/new/more.md", "a link to an ordinary folder works"))
	}), runtime.Options{Knowledge: dir})
	Check(t, record.Err)
	config, err := os.ReadFile(filepath.Join(dir, ".git/config"))
	Check(t, err)
	Equal(t, string(config), "secret")
}

func TestReadsAreRecordedAndAnUnchangedResultOnlyOnce(t *testing.T) {
	record := Run(t, Once(func(ctx context.Context) error {
		Check(t, runtime.StoreSet(ctx, "count", 1))
		Check(t, runtime.StoreSet(ctx, "accessToken", "kept-in-the-store"))
		var value any
		for _, key := range []string{"count", "count", "absent", "accessToken"} {
			_, err := runtime.StoreGet(ctx, key, &value)
			Check(t, err)
		}
		Equal(t, value, "kept-in-the-store")
		for _, text := range []string{"one", "one", "two"} {
			Check(t, knowledge.Write(ctx, "a.md", text))
			_, err := knowledge.Read(ctx, "a.md")
			Check(t, err)
		}
		_, _ = knowledge.Read(ctx, ".env")
		_, err := knowledge.List(ctx, "a", 5)
		return err
	}), runtime.Options{})
	var got []string
	for _, e := range record.Find("read") {
		got = append(got, fmt.Sprintf("%.80s", e.Extra))
	}
	Equal(t, got, []string{
		`{"from":"store","name":"count","result":1}`,
		`{"from":"store","name":"count","same":true}`,
		`{"from":"store","name":"absent","result":null}`,
		`{"from":"store","name":"accessToken","result":"[secret]"}`,
		`{"from":"knowledge","name":"a.md","result":"one"}`,
		`{"from":"knowledge","name":"a.md","same":true}`,
		`{"from":"knowledge","name":"a.md","result":"two"}`,
		`{"from":"knowledge","name":".env","error":{"code":"KNOWLEDGE_BAD_NAME","message"`,
		`{"from":"catalogue","name":"a","limit":5,"result":[{"name":"a.md","description":`,
	})
}
