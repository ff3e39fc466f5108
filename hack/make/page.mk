##@ The page

.PHONY: page
page: build ## Test the page in Chromium, with screenshots in bin/page; needs chromium, chromedriver, curl and jq
	mkdir -p bin/page
	PACER_BINARY='$(CURDIR)/bin/pacer' go test -vet=off -count=1 -timeout 15m ./hack/demo -run InChromium -screenshots '$(CURDIR)/bin/page'

.PHONY: page-picture
page-picture: page ## The same, and replace the README's picture
	cp bin/page/readme.png docs/page.png
