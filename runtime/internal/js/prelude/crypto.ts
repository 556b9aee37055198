// The crypto global.

const quota = 65_536
const integerArrays = [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array, BigInt64Array, BigUint64Array]

function getRandomValues(array: ArrayBufferView): ArrayBufferView {
    if (!integerArrays.some(type => array instanceof type)) {
        throw Object.assign(new Error("getRandomValues needs a typed array of integers"), { name: "TypeMismatchError", code: 17 })
    }
    if (array.byteLength > quota) {
        throw Object.assign(new Error("getRandomValues fills at most 65,536 bytes"), { name: "QuotaExceededError", code: 22 })
    }
    new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(new Uint8Array(host.random(array.byteLength)))
    return array
}

function randomUUID(): string {
    const bytes = new Uint8Array(host.random(16))
    bytes[6] = (bytes[6]! & 0x0f) | 0x40 // the version
    bytes[8] = (bytes[8]! & 0x3f) | 0x80 // the variant
    const digits = Array.from(bytes, byte => byte.toString(16).padStart(2, "0")).join("")
    return digits.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-")
}

export const crypto = { getRandomValues, randomUUID }
