# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from arrayx_signatures.table.tensor.spectra import dct as dct
from arrayx_signatures.table.tensor.spectra import dctn as dctn
from arrayx_signatures.table.fft import fft as fft
from arrayx_signatures.table.fft import fft2 as fft2
from arrayx_signatures.table.fft import fftfreq as fftfreq
from arrayx_signatures.table.fft import fftn as fftn
from arrayx_signatures.table.fft import fftshift as fftshift
from arrayx_signatures.table.fft import hfft as hfft
from arrayx_signatures.table.tensor.spectra import hfft2 as hfft2
from arrayx_signatures.table.tensor.spectra import hfftn as hfftn
from arrayx_signatures.table.tensor.spectra import idct as idct
from arrayx_signatures.table.tensor.spectra import idctn as idctn
from arrayx_signatures.table.fft import ifft as ifft
from arrayx_signatures.table.fft import ifft2 as ifft2
from arrayx_signatures.table.fft import ifftn as ifftn
from arrayx_signatures.table.fft import ifftshift as ifftshift
from arrayx_signatures.table.fft import ihfft as ihfft
from arrayx_signatures.table.tensor.spectra import ihfft2 as ihfft2
from arrayx_signatures.table.tensor.spectra import ihfftn as ihfftn
from arrayx_signatures.table.fft import irfft as irfft
from arrayx_signatures.table.fft import irfft2 as irfft2
from arrayx_signatures.table.fft import irfftn as irfftn
from arrayx_signatures.table.fft import rfft as rfft
from arrayx_signatures.table.fft import rfft2 as rfft2
from arrayx_signatures.table.fft import rfftfreq as rfftfreq
from arrayx_signatures.table.fft import rfftn as rfftn
