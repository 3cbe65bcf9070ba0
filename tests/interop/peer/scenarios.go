package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "blitzpeer/gen/blitz/v1"
)

// scenario acts out the prompt. The contract suite has the same ones for the mock, bar the last two.
func scenario(t *turn, prompt *pb.Turn) {
	name, argument, _ := strings.Cut(prompt.GetText(), " ")
	count, _ := strconv.Atoi(argument)
	switch name {
	case "hello":
		t.text(&pb.Text{Text: "A greeting is due.", Thought: true})
		t.callTool("read_file", map[string]any{"lines": 1})
		t.say("Hello, world.")
	case "hi":
		first, second, colour := t.askToRun("make"), t.askToRun("make install"), t.ask("Which colour?", false)
		t.say(fmt.Sprintf("make=%t install=%t colour=%s", first(), second(), colour().text))
	case "secret":
		t.callTool("ask_user", map[string]any{"answer": t.ask("Passphrase?", true)().text})
		t.say("Unlocked.")
	case "steer":
		t.waitForSteering()
		t.say("read " + strings.Join(t.callTool("wait", nil), ""))
		t.waitForSteering()
		t.setSteering(false)
		t.askToRun("finish")()
	case "hang":
		t.say("Waiting.")
		<-t.ctx.Done()
	case "fail":
		t.say("So far.")
		t.result.After = &pb.Usage{Calls: 1, CostUsd: 2, Priced: true}
		t.result.Error = &pb.ErrorInfo{Reason: "COST_LIMIT", Message: "the turn ran out of money"}
	case "large":
		t.callTool("read_file", map[string]any{"content": strings.Repeat("x", 10<<20)})
	case "deltas":
		t.flood(count)
	case "latency":
		times := make([]time.Duration, count)
		for i := range times {
			start := time.Now()
			t.askToRun("true")()
			times[i] = time.Since(start)
		}
		slices.Sort(times)
		t.result.Output = fmt.Sprint(times[count/2].Nanoseconds(), times[count*99/100].Nanoseconds())
	default:
		t.say(fmt.Sprintf("accepted=%t: %s", prompt.GetAccepted(), prompt.GetText()))
	}
}

// flood sends text events that are built beforehand, so that the time is connect-go's alone.
func (t *turn) flood(count int) {
	responses := make([]*pb.RunTurnResponse, 2000)
	for i := range responses {
		text := &pb.Text{Text: fmt.Sprintf("streamed token %08d ", i), Partial: true}
		responses[i] = &pb.RunTurnResponse{Event: &pb.TurnEvent{Author: "blitz", Kind: &pb.TurnEvent_Text{Text: text}}}
	}
	for i := range count {
		if t.stream.Send(responses[i%len(responses)]) != nil {
			return
		}
	}
}
