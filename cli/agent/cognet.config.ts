// Each tick is a model call, which may cost money.
export default defineCognet({ maxTicksPerWake: 20 })
