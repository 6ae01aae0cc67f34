// Which causes cost the shop the most downtime?
const listing = await tools.mcp__files__list_directory({ path: "." });
const paths = listing.text.match(/\S+\.md$/gm);
const reports = await Promise.all(paths.map((path) => tools.mcp__files__read_text_file({ path })));

const causes = {};
for (const report of reports) {
  const field = (name) => report.text.match(`- ${name}: (.+)`)[1];
  const cause = (causes[field("Cause")] ??= { incidents: 0, minutes: 0 });
  cause.incidents += 1;
  cause.minutes += (Date.parse(field("Resolved")) - Date.parse(field("Started"))) / 60_000;
}
return Object.entries(causes)
  .sort(([, a], [, b]) => b.minutes - a.minutes)
  .slice(0, 3)
  .map(([name, { minutes, incidents }]) => `${name}: ${minutes} minutes in ${incidents} incidents`)
  .join("\n");
