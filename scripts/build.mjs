// tsdown's command prints a banner, and on Node 20 a notice, also when all is well.
import { build } from "tsdown";

await build({ logLevel: "warn" });
