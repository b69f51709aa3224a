# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from arrayx_signatures.table.fft import fft as fft
from arrayx_signatures.table.fft import fft2 as fft2
from arrayx_signatures.table.fft import fftfreq as fftfreq
from arrayx_signatures.table.fft import fftn as fftn
from arrayx_signatures.table.fft import fftshift as fftshift
from arrayx_signatures.table.fft import hfft as hfft
from arrayx_signatures.table.fft import ifft as ifft
from arrayx_signatures.table.fft import ifft2 as ifft2
from arrayx_signatures.table.fft import ifftn as ifftn
from arrayx_signatures.table.fft import ifftshift as ifftshift
from arrayx_signatures.table.fft import ihfft as ihfft
from arrayx_signatures.table.fft import irfft as irfft
from arrayx_signatures.table.fft import irfft2 as irfft2
from arrayx_signatures.table.fft import irfftn as irfftn
from arrayx_signatures.table.fft import rfft as rfft
from arrayx_signatures.table.fft import rfft2 as rfft2
from arrayx_signatures.table.fft import rfftfreq as rfftfreq
from arrayx_signatures.table.fft import rfftn as rfftn
