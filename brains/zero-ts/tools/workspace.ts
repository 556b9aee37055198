// Each of these asks, and shows its diff or its command.
defineTool("edit")
defineTool("write")
defineTool("shell")
