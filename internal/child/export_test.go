package child

func (g *Group) ID() int { return g.id }

func (g *Group) WatchdogID() int { return g.watchdog.Process.Pid }
