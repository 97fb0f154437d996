# Sourced from the top of the repository. Installs NVIDIA's wheels under target/, puts CUDA 13's
# tools on the PATH, and sets CUDA13 and CUDA12 to the folders of the two releases.

# Installs wheels into the environment target/$1, and prints the folder that holds NVIDIA's.
nvidia_wheels() {
  local environment=$PWD/target/$1
  shift
  [ -x "$environment/bin/pip" ] || python3 -m venv "$environment" || return
  "$environment/bin/pip" install --quiet --disable-pip-version-check "$@" >&2 || return
  echo "$environment"/lib/python3*/site-packages/nvidia
}

debian python3-venv g++
CUDA13=$(nvidia_wheels cuda nvidia-cuda-nvcc==13.5.37 nvidia-cuda-runtime==13.5.76 \
  nvidia-cuda-cuobjdump==13.5.76 nvidia-curand==10.4.5.76)/cu13
CUDA12=$(nvidia_wheels cuda12 nvidia-cuda-nvcc-cu12==12.9.86 nvidia-curand-cu12==10.3.10.19)
PATH=$CUDA13/bin:$PATH
