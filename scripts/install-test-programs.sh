#!/bin/sh
# Installs what the end-to-end tests run into .cache/k8s: a Kubernetes control plane, kubectl, helm and moto.
# Where that is not possible those tests skip, so this fails only in CI.
set -u
cd "$(dirname "$0")/.." || exit 1

give_up() {
  echo "$1" >&2
  [ "${CI:-}" = true ] && exit 1
  echo "The tests that need a control plane or moto will be skipped. See docs/testing.md." >&2
  exit 0
}

has_all() {
  for program in etcd kube-apiserver kube-scheduler kube-controller-manager kubectl helm "$@"; do
    [ -x "$bin/$program" ] || return 1
  done
}

if [ -n "${TENON_K8S_BIN:-}" ]; then
  bin=$TENON_K8S_BIN
  has_all || give_up "TENON_K8S_BIN=$bin lacks $program."
  exit 0
fi

bin=.cache/k8s/bin
has_all moto_server && exit 0
command -v micromamba >/dev/null || give_up "micromamba is not installed, and TENON_K8S_BIN is not set."

echo "Installing a Kubernetes control plane into .cache/k8s" >&2
micromamba create --yes --quiet --prefix "$PWD/.cache/k8s" --channel conda-forge \
  "kubernetes-server=1.34" "kubernetes-client=1.34" etcd kubernetes-helm moto flask flask-cors ||
  give_up "micromamba could not install the test programs."
