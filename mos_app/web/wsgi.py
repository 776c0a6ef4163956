"""The entry point for other WSGI servers: `mos_app.web.wsgi:application`, with MOS_STUDY set."""

import os

from ..errors import UserError
from ..study import Study

if "MOS_STUDY" not in os.environ:
    raise UserError("Set MOS_STUDY to the study's folder.")

application = Study.open(os.environ["MOS_STUDY"]).app()
