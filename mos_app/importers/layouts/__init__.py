"""One reader per layout of a ratings file. `--format` names one."""

from .p808 import P808
from .paired import PAIRED
from .tidy import TIDY
from .voicemos import VOICEMOS
from .webmushra import WEBMUSHRA
from .wide import WIDE

LAYOUTS = {layout.name: layout for layout in (WEBMUSHRA, P808, VOICEMOS, PAIRED, TIDY, WIDE)}
