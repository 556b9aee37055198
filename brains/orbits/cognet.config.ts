export default defineCognet({ mode: { kind: "continuous", hz: 30 } })
