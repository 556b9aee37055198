package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/testkit/pilot"
	"github.com/brainflame/brainflame/internal/wire"
)

// watchedName is what this program is called when it plays the one that is watched.
const watchedName = "research"

func (s *studio) watched() {
	self, err := os.Executable()
	check(err)
	program := filepath.Join(s.work, watchedName)
	check(os.Symlink(self, program))
	server := model.Serve(
		says(180, "Yes: ask me about any paper."),
		calls(240, "", "search_papers", `{"query":"flame graphs"}`),
		calls(610, "", "summarise", `{"papers":["the first","the second"]}`),
		says(2900, "Width is time, and height is the depth of the stack."),
		says(3400, "Sorting frames by name merges a million samples into one picture that fits a screen."),
		model.Says("They merge **many stack samples** into one picture: the wider a frame is, the more time it took, so that the "+
			"slow path is the first thing that you see, however large the program is and however long it has run.", 60*time.Millisecond))
	defer server.Close()
	s.start("watch", "--base-url", server.URL+"/v1", "--", program)
	s.press("Are you there?"+pilot.Enter, "wake 1 ✓")
	s.press("Why do flame graphs work?"+pilot.Enter, "slow path")
	s.shoot("watch")
	s.quit()
}

// research is an agent with a loop of its own, which knows only OPENAI_BASE_URL.
func research() {
	var messages []payload.Message
	fmt.Print("> ")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Print("\n> ") {
		messages = append(messages, payload.Message{Role: "user", Content: lines.Text()})
		for messages[len(messages)-1].Role != "assistant" {
			reply := complete(messages, func(text string) { fmt.Print(text) })
			messages = append(messages, payload.Message{Role: "assistant", Content: reply.Text, Calls: reply.Calls})
			for _, call := range reply.Calls {
				fmt.Fprintln(os.Stderr, "[tool]", call.Name)
				messages = append(messages, payload.Message{Role: "tool", For: call.ID, Content: useTool(call.Name)})
			}
		}
	}
}

func useTool(name string) string {
	time.Sleep(100 * time.Millisecond)
	if name == "search_papers" {
		time.Sleep(400 * time.Millisecond)
		return "2 papers found"
	}
	var readers sync.WaitGroup
	for _, paper := range []string{"first", "second"} {
		readers.Go(func() {
			complete([]payload.Message{{Role: "user", Content: "Sum up the " + paper + " paper."}}, func(string) {})
		})
	}
	readers.Wait()
	return "2 summaries"
}

func complete(messages []payload.Message, onText func(string)) payload.ModelReply {
	body, err := wire.Chat.WriteRequest(wire.Request{ModelCall: payload.ModelCall{Model: "scripted", Messages: messages}, Stream: true})
	check(err)
	response, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", bytes.NewReader(body))
	check(err)
	defer response.Body.Close() //nolint:errcheck // read only
	reply, err := wire.Chat.ReadReply(response.Body, func(piece wire.Piece) error {
		onText(piece.Text)
		return nil
	})
	check(err)
	return reply
}
