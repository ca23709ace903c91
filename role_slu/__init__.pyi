from .analysis.review.sheet import sheet as sheet
from .config import Config as Config
from .errors import InputError as InputError
from .splitting import split as split
from .tagger import Tagger as Tagger
from .tagger import cross_validate as cross_validate
from .transcripts import read_transcripts as read_transcripts
