// The drivers are loaded only for a profile that names their service.
import type { QueueProvider } from "../cluster/queue.ts";
import type { StorageProvider } from "../storage/storage.ts";
import type { PostgresSettings, TemporalSettings } from "./config/cluster.ts";

export async function openPostgres({ place: _, tls, ...options }: PostgresSettings): Promise<StorageProvider> {
  const ssl = tls && { ca: tls.ca, cert: tls.cert, key: tls.key, servername: tls.serverName };
  return (await import("../storage/postgres/index.ts")).postgres({ ...options, ssl });
}

export async function openTemporal(settings: TemporalSettings): Promise<QueueProvider> {
  return (await import("../cluster/temporal/provider.ts")).temporal(settings);
}
