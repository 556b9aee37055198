import { state, sync } from "../src/state"

export default definePlugin(({ hooks }) => {
    hooks.on("boot", () => sync())
    hooks.on("shutdown", () => kernel.store.set("cursor", state.seq))
})
