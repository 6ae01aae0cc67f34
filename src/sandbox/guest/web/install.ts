import { installRandom } from "./random.ts";

export function installWebGlobals(): void {
  installRandom();
}
