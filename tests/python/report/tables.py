"""Usage: tables.py XML CSV

Prints, as JSON, what the standard library's parsers make of the two files.
"""

import csv
import json
import sys
from pathlib import Path
from xml.etree import ElementTree


def tree(element):
    children = [tree(child) for child in element]
    return {"tag": element.tag, **element.attrib, "text": element.text, "children": children}


with Path(sys.argv[2]).open(newline="", encoding="utf-8") as table:
    rows = list(csv.DictReader(table, strict=True))
print(json.dumps({"junit": tree(ElementTree.parse(sys.argv[1]).getroot()), "csv": rows}))
