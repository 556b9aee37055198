package payload

// MaxLine bounds an event as a line of JSON. It has room for the largest payload, a model call of 32 MiB, and its envelope.
const MaxLine = 33 << 20
