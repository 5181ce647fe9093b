#!/bin/sh
# Installs what the end-to-end tests run into .cache/k8s: a Kubernetes control plane, kubectl, helm, moto and Prometheus.
# Where that is not possible those tests skip, so this fails only in CI.
set -u
cd "$(dirname "$0")/.." || exit 1

give_up() {
  echo "$1" >&2
  [ "${CI:-}" = true ] && exit 1
  echo "The tests that need these programs will be skipped." >&2
  exit 0
}

has_all() {
  for program in etcd kube-apiserver kube-scheduler kube-controller-manager kubectl helm moto_server prometheus; do
    [ -x ".cache/k8s/bin/$program" ] || return 1
  done
}

# The tests themselves say what is missing from the folders that it names.
[ -n "${TENON_K8S_BIN:-}" ] && exit 0
has_all && exit 0
command -v micromamba >/dev/null || give_up "micromamba is not installed, and TENON_K8S_BIN is not set."

echo "Installing the test programs into .cache/k8s" >&2
micromamba create --yes --quiet --prefix "$PWD/.cache/k8s" --channel conda-forge \
  "kubernetes-server=1.34" "kubernetes-client=1.34" etcd kubernetes-helm moto flask flask-cors prometheus ||
  give_up "micromamba could not install the test programs."
has_all || give_up "micromamba did not install $program."
