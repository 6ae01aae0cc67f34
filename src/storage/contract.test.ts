import { describe } from "vitest";
import { runsContract } from "../../test/contracts/runs.ts";
import { sharingContract } from "../../test/contracts/sharing.ts";
import { storageContract } from "../../test/contracts/storage.ts";
import { connect, databaseFile } from "../../test/fixtures/storage.ts";
import { memoryStorage } from "./memory/index.ts";
import { sqlite } from "./sqlite/index.ts";

describe.each([
  ["memory", async () => memoryStorage()],
  ["SQLite", async () => connect(await sqlite(databaseFile()))],
])("%s", (_, open) => {
  storageContract(open);
  runsContract(open);
});

describe("a shared SQLite file", () => sharingContract(() => sqlite(databaseFile())));
