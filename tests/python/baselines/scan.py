"""Usage: scan.py FOLDER

Loads the records, then prints for each word on stdin how many hold it, by a scan of them all.
"""

import json
import sys
from pathlib import Path

files = Path(sys.argv[1]).glob("*.jsonl")
records = [json.loads(line) for file in files for line in file.read_text().splitlines()]
for line in sys.stdin:
    word = line.strip().lower()
    print(sum(word in json.dumps(record).lower() for record in records), flush=True)
