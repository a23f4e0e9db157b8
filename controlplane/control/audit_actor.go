package control

import "context"

// actorOf says who makes a request, and through what.
func actorOf(context.Context) (actor, via string) { return "", "agentctl" }
