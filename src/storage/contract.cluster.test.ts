import { describe } from "vitest";
import { placementContract } from "../../test/contracts/placements.ts";
import { runsContract } from "../../test/contracts/runs.ts";
import { sharingContract } from "../../test/contracts/sharing.ts";
import { storageContract } from "../../test/contracts/storage.ts";
import { NO_POSTGRES, reusedDatabase } from "../../test/fixtures/postgres.ts";
import { connect } from "../../test/fixtures/storage.ts";
import { postgres } from "./postgres/index.ts";

describe.skipIf(NO_POSTGRES)("PostgreSQL", () => {
  const emptied = reusedDatabase();
  const provide = async () => postgres(await emptied());
  const open = async () => connect(await provide());
  storageContract(open);
  runsContract(open);
  sharingContract(provide);
  placementContract(provide);
});
