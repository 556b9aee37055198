// Moons circle a planet at 30 Hz. Any message adds one

interface Vector { x: number; y: number }

const step = 1 / 30
let launched: number = 0

function launch(speed: number): string {
    const moon = `moon-${++launched}`
    world.set(moon, "position", { x: 1 + (launched % 4) / 2, y: 0 })
    world.set(moon, "velocity", { x: 0, y: speed })
    return moon
}

for (const speed of [0.8, 0.7, 0.6]) launch(speed)

/** Calls update for every moon, with its state and its distance from the planet. */
function eachMoon(update: (moon: string, position: Vector, velocity: Vector, distance: number) => void): void {
    for (const moon of world.query({ with: ["position", "velocity"] })) {
        const position = world.get<Vector>(moon, "position")!
        update(moon, position, world.get<Vector>(moon, "velocity")!, Math.hypot(position.x, position.y))
    }
}

const say = (content: string): Promise<void> => kernel.output("cognet:output:text", { content })

loop(async ({ stimuli }) => {
    await phase("sense", () => Promise.all(stimuli.map(() => say(`${launch(Math.random() * 1.3)} is on its way.`))))

    await phase("simulate", async () => {
        await system("gravity", () =>
            eachMoon((moon, position, velocity, distance) => {
                const pull = step / distance ** 3
                world.set(moon, "velocity", { x: velocity.x - position.x * pull, y: velocity.y - position.y * pull })
            }),
        )
        await system("move", () =>
            eachMoon((moon, position, velocity) => world.set(moon, "position", { x: position.x + velocity.x * step, y: position.y + velocity.y * step })),
        )
    })

    await phase("sweep", async () => {
        const news: string[] = []
        eachMoon((moon, _position, _velocity, distance) => {
            if (distance > 0.2 && distance < 12) return
            world.remove(moon)
            news.push(`${moon} has ${distance < 1 ? "crashed" : "escaped"}.`)
        })
        await Promise.all(news.map(say))
    })
})
