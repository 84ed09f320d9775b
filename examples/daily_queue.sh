#!/bin/sh
# One day of a review queue: daily_queue.sh FOLDER [DAY]. If it fails, run it again.
# The day's rows are in inbox/DAY.csv. Analysts fill in open/DAY.xlsx, and move it to done/.
set -eu
cd "$1"
day=${2:-$(date +%F)}
mkdir -p open done told

[ -e queue.campaign ] || skactiverank init queue.campaign "inbox/$day.csv" \
  --goal find --budget 20 --id id --time when --lifetime 3 --value amount

# Answers come first, to guide today's picks. A sheet with a mistake stays in done/.
failed=0
for sheet in done/*.xlsx; do
  [ -e "$sheet" ] || continue
  skactiverank tell queue.campaign "$sheet" && mv "$sheet" told/ || failed=1
done

skactiverank append queue.campaign "inbox/$day.csv" --budget 20
ls ./*/"$day.xlsx" >/dev/null 2>&1 ||
  skactiverank ask queue.campaign -n 20 --out "open/$day.xlsx"
skactiverank status queue.campaign --days 7 >status.txt
exit "$failed"
