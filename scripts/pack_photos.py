"""Pack training photos into one small file: python scripts/pack_photos.py FOLDER PACK.zip [PANORAMAS]"""

import sys
from pathlib import Path

from frenet.synthesis.photos import pack_photos

folder, pack, *panoramas = map(Path, sys.argv[1:])
pack_photos(folder, pack, 89, *panoramas)
print(f"{pack}: {pack.stat().st_size / 2**20:.1f} MiB")
