# shellcheck shell=bash disable=SC2034
# The packages that the tests need on the host, each after the program or file that shows it is there.
test_packages=(/usr/include/stdio.h:libc6-dev mypy:mypy pyflakes3:pyflakes3 git:git npm:npm openssl:openssl gpg:gpg
    gpg-agent:gpg-agent)
if $NEEDS_GUESTS; then
    test_packages+=(busybox:busybox-static docker-registry:docker-registry setpriv:util-linux
        ssh:openssh-client rsync:rsync tmux:tmux)
    if grep -qs '^UBUNTU_CODENAME=' /etc/os-release; then
        test_packages+=(chromium:chromium-browser chromedriver:chromium-chromedriver)
    else
        test_packages+=(chromium:chromium chromedriver:chromium-driver)
    fi
fi
